"""What every layer needs: errors, files, text, threads and progress."""
