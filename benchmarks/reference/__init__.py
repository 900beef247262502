"""The workloads in other languages. A reference implementation has its workload's name and parameters."""
