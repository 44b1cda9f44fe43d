"""CSTP (Cognition State Transfer Protocol): its methods, parameters and stored records."""
