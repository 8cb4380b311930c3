"""Its presence lets the tests in every folder import the helper modules beside it."""
