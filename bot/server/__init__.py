"""Webhook intake, the work queue, the sweep and the web pages."""
