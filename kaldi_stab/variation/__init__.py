"""What varies in a corpus?"""
