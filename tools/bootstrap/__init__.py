"""What ./dev does: makes .env with the compiler and the libraries, builds, and runs tests. Needs only Python."""
