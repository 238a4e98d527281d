# Every key is optional.
