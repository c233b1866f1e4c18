"""Read and write the files of four published error-recovery protocols."""
