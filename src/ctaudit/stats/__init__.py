"""Statistical tests on samples. These modules load numpy, so import them late."""
