"""What a user would assemble from released libraries in place of sceneparts. Nothing here imports it."""
