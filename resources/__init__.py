"""Icons, rules, consent phrases and translations."""
