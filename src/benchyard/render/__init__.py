"""What people see: terminal tables and Markdown."""
