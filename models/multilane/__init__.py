"""The classifier of meshes."""
