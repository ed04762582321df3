"""Which speakers should I test on?"""
