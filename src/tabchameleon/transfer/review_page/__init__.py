"""The review page: one HTML file on which a person checks a column map, a question at a time.

questions   what to ask, and in which order
content     all that the page shows, as plain data without any row
page        that data in one file with its style and its scripts
"""
