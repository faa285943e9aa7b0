"""What a reader does to a report: previews, corrects, signs and marks it."""
