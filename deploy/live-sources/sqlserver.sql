-- Runs as sa, and can be repeated.
IF DB_ID('shop') IS NULL CREATE DATABASE shop;
IF SUSER_ID('tailrace') IS NULL CREATE LOGIN tailrace WITH PASSWORD = 'Capture_cdc1';
GO
ALTER DATABASE shop SET ALLOW_SNAPSHOT_ISOLATION ON;
USE shop;
GO
IF SCHEMA_ID('cdc') IS NULL EXEC sys.sp_cdc_enable_db;
IF USER_ID('tailrace') IS NULL CREATE USER tailrace FOR LOGIN tailrace;
GO
GRANT SELECT ON SCHEMA::cdc TO tailrace;
GRANT VIEW DATABASE STATE TO tailrace;
GRANT VIEW DEFINITION TO tailrace;
