"""Exchange of arrays and gradients with other libraries."""
