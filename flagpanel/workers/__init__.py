"""Jobs and the processes that run them. The domain queues jobs through `leases`; `handlers` calls it back."""
