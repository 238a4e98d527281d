"""What people, CI and the API can do to the model. Each change sends its webhooks."""
