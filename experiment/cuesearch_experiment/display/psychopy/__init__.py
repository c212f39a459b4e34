"""The PsychoPy window and its OpenGL canvas. Only this folder needs a display."""
