"""Pictures, sound, film and icons from our own address, so that no publisher sees who reads."""
