"""The API. A token acts as its owner, through the same queries and domain functions as the pages."""
