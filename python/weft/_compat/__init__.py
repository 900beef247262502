"""What makes `import warp` work: the import hook, and the private names of Warp that libraries use."""
