web: env HOST=0.0.0.0 deliver serve
