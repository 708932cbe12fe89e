"""The protocol: YAML in, frozen dataclasses out."""
