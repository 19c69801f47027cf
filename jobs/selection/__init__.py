"""The passes of the selection stage."""
