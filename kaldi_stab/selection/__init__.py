"""Which utterances should I train on?"""
