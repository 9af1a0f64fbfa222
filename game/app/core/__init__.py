"""The services that every screen uses: navigation, the profile, notifications and tasks."""
