"""One file for each page of the app. A view is escaped HTML that the script puts in the frame."""
