"""What runs inside the sandbox. It holds no answer, and uses nothing but its language's own library."""
