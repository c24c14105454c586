"""The public calls. They check their arguments, and leave the work to the layers below."""
