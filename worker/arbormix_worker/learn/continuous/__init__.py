"""What continuous learners share: trials on held-out rows, and the last steps of a job."""
