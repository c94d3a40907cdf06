//! Whatever was missing, refused or restored, work resumes without a restart.
