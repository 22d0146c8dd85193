"""The service layer that the portal, the API and the commands share. It does not import Flask."""
