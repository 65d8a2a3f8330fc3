"""What all files need, whatever they hold. Only `packing` imports NumPy, so `--help` stays quick."""
