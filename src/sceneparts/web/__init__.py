"""The local web app and its JSON API."""
