"""File events, from one watch on each folder that matters. No watch is recursive."""
