"""Where round trip, loss, utilisation and the score are heading. `outlook.Outlook` is the way in."""
