"""Ability estimates from response patterns and summed scores."""
