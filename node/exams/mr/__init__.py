"""The MR exam as a whole: how its report is shown, and its commands."""
