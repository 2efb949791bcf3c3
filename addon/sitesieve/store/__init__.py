"""What must outlive a process. Each module is plain functions over one transaction."""
