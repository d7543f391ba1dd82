CREATE TABLE wallets (
  id int unsigned AUTO_INCREMENT PRIMARY KEY,
  holder varchar(80) NOT NULL,
  currency char(3) CHARACTER SET ascii NOT NULL,
  balance decimal(12, 2) NOT NULL DEFAULT 0,
  updated_at timestamp(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE CURRENT_TIMESTAMP(3)
);

CREATE TABLE payments (
  id bigint AUTO_INCREMENT PRIMARY KEY,
  wallet_id int unsigned NOT NULL,
  amount decimal(10, 2) NOT NULL,
  state enum('pending', 'settled') NOT NULL DEFAULT 'pending',
  details json NOT NULL,
  made_at datetime(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6),
  KEY (state, id)
);

INSERT INTO wallets (holder, currency)
WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 500)
SELECT CONCAT(ELT(1 + n % 5, 'Amara', 'Björn', 'Chloé', 'Wei', 'Zoë'), ' ', ELT(1 + n % 4, 'García', 'Nguyễn', 'Okafor', '佐藤')),
  ELT(1 + n % 3, 'EUR', 'JPY', 'USD')
FROM numbers;
