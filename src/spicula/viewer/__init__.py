"""The local web viewer: requests in, one workflow call, JSON or pixels out."""
