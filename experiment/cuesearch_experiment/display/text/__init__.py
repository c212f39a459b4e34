"""Text in any script: fonts, direction, shaping, wrapping and editing. It knows nothing of widgets."""
