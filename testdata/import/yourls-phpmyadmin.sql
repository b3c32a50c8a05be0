-- phpMyAdmin SQL Dump
-- version 5.2.1

SET SQL_MODE = "NO_AUTO_VALUE_ON_ZERO";
START TRANSACTION;

INSERT INTO `short`.`go_url` (`clicks`, `keyword`, `url`, `title`, `timestamp`, `ip`, `plugin_note`) VALUES
('10', 0x646f6373, 0x68747470733a2f2f6578616d706c652e636f6d2f646f63733f613d313b623d283229, 'Ann''s café -- the "docs"', '2024-02-28 12:00:00', '192.0.2.9', -1.5),
('1', 'Q', 'https://example.com/q', NULL, '2024-02-29 13:14:15', '192.0.2.9', NULL);

INSERT INTO `go_log` (`click_id`, `click_time`, `shorturl`, `referrer`, `user_agent`, `ip_address`, `country_code`) VALUES
(1, '2024-03-01 10:00:00', 0x646f6373, 'https://news.example.org/a', 'Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0', '192.0.2.1', 'DE'),
(2, '2024-03-01 23:50:00', 'docs', 'direct', 'Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0', '192.0.2.2', 'FR'),
(3, '2024-03-02 08:00:00', 'docs', 'direct', 'Googlebot/2.1', '192.0.2.3', 'US'),
(4, '2024-03-02 09:00:00', 'Q', 'direct', 'Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0', '192.0.2.1', '');

ALTER TABLE `go_url`
  ADD PRIMARY KEY (`keyword`);
COMMIT;
