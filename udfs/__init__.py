"""What runs inside a task: plain functions of Arrow tables and arrays."""
