"""Measures how many live legs a box holds, by driving the real daemon from outside."""
