"""Session state that cannot be written in its own file is saved in another folder, and moved back later."""
