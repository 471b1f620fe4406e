"""Running question files, and reporting on what came out."""
