"""The process that runs Python steps for the engine. engine/python/ holds the other end."""
