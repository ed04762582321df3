"""What is broken in this corpus?"""
