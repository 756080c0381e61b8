"""Generated books, graders and run history: how well does a reader read?"""
