"""Makes .env, the folder with the compiler and the libraries. Needs only Python."""
